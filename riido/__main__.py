from riido.cli.main import main

main()
