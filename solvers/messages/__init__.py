"""Message passing: TRW-S, belief propagation, and the bound that any messages certify."""
