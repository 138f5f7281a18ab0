"""What all estimators share: samples, their reduction, paths, tuning rules and the record."""
