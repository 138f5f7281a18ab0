"""From YAML and overrides to checked scenarios. The only part that imports Hydra."""
