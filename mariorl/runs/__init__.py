"""Run folders, training, evaluation and campaigns. Nothing here prints."""
