# Write data/ first, from the repository's root: npm run generate -- examples/marketplace/data --orders 200000
name: marketplace
sources:
  shop:
    type: changes
    path: data/changes.jsonl
    schema: schema.sql
    snapshot: data/base
