"""The `livervessels` command, one file a subcommand."""
