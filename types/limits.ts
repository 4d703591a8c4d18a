/** Past these comes a quick refusal with a SQLSTATE, and the server goes on. */

export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
export const MAX_STATEMENT_BYTES = 16 * 1024 * 1024;
export const MAX_ROW_BYTES = 16 * 1024 * 1024;
export const MAX_NESTING_LEVELS = 1000;
export const MAX_COLUMNS = 1600;
export const MAX_CONNECTIONS = 1000;
export const MAX_WORKERS = 64;
