"""Tables, figures and HTML from the results of a sweep."""
