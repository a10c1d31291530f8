"""Run trusted programs and threads, within what this machine allows."""
