from seaglint.cli.app import main

main()
