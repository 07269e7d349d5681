"""Hooks. Those that schedule read the ``progress`` of ``BudgetTrainLoop``."""
