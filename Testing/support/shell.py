"""The command line, in this process."""

from livervessels.cli.main import main


def run(*arguments):
    return main([str(argument) for argument in arguments])
