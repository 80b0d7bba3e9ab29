// The modules that are loaded at import. The rest is handed this copy of them, not one of its own.
export * from '../core/errors.js';
export * from '../system/originals.js';
export * from '../table/table.js';
