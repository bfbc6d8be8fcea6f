"""Passes on `tr_place`: they give a program its devices, copies and tasks."""
