"""Which cells a sweep has: the `[sweep]` table, and the designs. This loads no engine."""
