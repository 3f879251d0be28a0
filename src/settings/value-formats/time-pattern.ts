import { parseTimePattern, PatternError } from '../../core/time/time-pattern';
import { Refusal, scalarFormat } from './format';

export const timePattern = scalarFormat('a strftime pattern such as %d.%m.%Y %H:%M:%S', (text) => {
  try {
    return text !== '' && parseTimePattern(text) ? text : undefined;
  } catch (error) {
    throw error instanceof PatternError ? new Refusal(error.message) : error;
  }
});
