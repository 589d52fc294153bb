"""Self-training (PROVA-MG): combining teachers, routing the pool, and rounds of EM."""
