"""Min-sum message passing, and the lower bounds that messages certify."""
