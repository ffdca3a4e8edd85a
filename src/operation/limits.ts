const KIB = 1024;
const MIB = 1024 * KIB;

/** A task, or a message to a worker, which may become a task. */
export const MAX_TASK_BYTES = 4 * MIB;
export const MAX_RESULT_BYTES = 64 * MIB;
/** A configuration or profile file. */
export const MAX_CONFIG_BYTES = MIB;
/** The most of an answer that one call puts in the model's context. */
export const CHUNK_BYTES = 48 * KIB;
/** A provider's error, a worker's last output or its question. */
export const MAX_MESSAGE_BYTES = 4 * KIB;
/** How long a worker that has reached a limit gets to wrap up. */
export const WRAP_UP_MS = 60_000;
export const MAX_NAME_CHARS = 300;
export const MAX_REQUIREMENTS = 50;
export const MAX_REQUIREMENT_CHARS = 2000;

export const MAX_CHECK_CHARS = 4000;
export const MAX_SCHEMA_BYTES = 32 * 1024;
/** How often a worker may fail its check, or fail to give an answer that fits its schema. */
export const MAX_ATTEMPTS = 3;
export const MAX_KEY_CHARS = 1000;
