import { MOST_EXACT_DIGITS } from '../decimal-scaling';

/** The bytes and rows of this many records stay near the processor from one field to the next. */
export const MAX_RUN_RECORDS = 256;
export const MAX_RUN_FIELDS = 900;
export const MAX_RUN_BYTES = 96 * 1024;
/** Of numbers, of arrays, and of the cells of marks. */
export const MAX_RUN_CELLS = 32_768;
/** So many bytes are compared at a time. */
export const PIECE_BYTES = 16;
/** A routine may look this far past a record's end, if it then finds that it has. */
const SLACK_BYTES = 64;

// The addresses in the routines' memory. The first three hold an address for each record: how far it has been read,
// where it ends, and where its present value began.
export const POSITIONS_AT = 0;
export const ENDS_AT = POSITIONS_AT + 4 * MAX_RUN_RECORDS;
export const STARTS_AT = ENDS_AT + 4 * MAX_RUN_RECORDS;
/** The number that stands for an absent value of the present field. */
export const ABSENT_AT = STARTS_AT + 4 * MAX_RUN_RECORDS;
/** How many elements there are so far. */
export const ELEMENT_COUNT_AT = ABSENT_AT + 8;
export const POWERS_OF_TEN_AT = ELEMENT_COUNT_AT + 8;
/** The numbers of the present field, where they don't go straight to the rows. */
export const NUMBERS_AT = POWERS_OF_TEN_AT + 8 * MOST_EXACT_DIGITS;
export const ROWS_AT = NUMBERS_AT + 8 * MAX_RUN_RECORDS;
export const MARKS_AT = ROWS_AT + 8 * MAX_RUN_CELLS;
export const ARRAY_STARTS_AT = MARKS_AT + 4 * MAX_RUN_CELLS;
export const ARRAY_LENGTHS_AT = ARRAY_STARTS_AT + 4 * MAX_RUN_CELLS;
/** An element takes at least one of the run's bytes. */
export const ELEMENTS_AT = ARRAY_LENGTHS_AT + 4 * MAX_RUN_CELLS;
export const BYTES_AT = ELEMENTS_AT + 8 * MAX_RUN_BYTES + SLACK_BYTES;
export const MEMORY_BYTES = BYTES_AT + MAX_RUN_BYTES + SLACK_BYTES;
