"""Bundled studies and config groups, read by Hydra as `pkg://hdreg_sim_conf`."""
