"""The command line. Modules here import the library inside their commands, so that `--help` stays quick."""
