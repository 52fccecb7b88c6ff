from shapebeam.cli import main

main()
