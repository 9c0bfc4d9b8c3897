from banditproof.cli.main import main

main()
