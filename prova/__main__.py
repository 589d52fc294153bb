from prova.cli import main

main()
