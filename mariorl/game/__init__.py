"""Super Mario Bros.: stages, actions, RAM, the rules of an episode, and tapes."""
