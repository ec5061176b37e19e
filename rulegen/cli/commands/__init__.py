"""The subcommands of `rulegen`, one in each module."""
