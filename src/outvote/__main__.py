from outvote.cli.main import main

main()
