from neural_vault.cli.app import main

main()
