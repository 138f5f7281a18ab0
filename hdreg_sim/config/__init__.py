"""From YAML and overrides to one config with its sweep. The only part that imports Hydra."""
