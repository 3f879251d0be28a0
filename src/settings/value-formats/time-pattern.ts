import { scalarFormat } from './format';

export const timePattern = scalarFormat('a strftime pattern such as %d.%m.%Y %H:%M:%S', (text) => text || undefined);
