"""From a config to scenarios that are checked and ready to run."""
