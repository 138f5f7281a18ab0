"""The results folder and its format: write, find, read, migrate."""
