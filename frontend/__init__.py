"""Python source to `tr_loop`."""
