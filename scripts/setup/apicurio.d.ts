export function ensureApicurio(): string;
