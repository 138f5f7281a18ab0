"""Users' code, behind the same interfaces as ours."""
