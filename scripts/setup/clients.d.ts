export function ensurePythonClients(): string;
export function ensureJavaAvro(): string;
