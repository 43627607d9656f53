from eros.cli.main import main

main()
