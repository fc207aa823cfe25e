export { writeStartingRows, writeWorkload } from './simulation/files.ts';
export { startingCsv, toDebezium, toSql } from './simulation/formats.ts';
export { type Change, Marketplace, type MarketplaceOptions, type Transaction } from './simulation/marketplace.ts';
export { loadPostgres } from './simulation/postgres.ts';
export { copyProject, MARKETPLACE_DIR } from './simulation/project.ts';
export { type Cell, type Row, TABLES, type Table } from './simulation/rows.ts';
