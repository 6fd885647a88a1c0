policy_sources = files('classes.c', 'heap.c', 'scheduler.c', 'sequences.c')
router_sources = files('router.c')
