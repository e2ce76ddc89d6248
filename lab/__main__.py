from rangelab.cli import main

main()
