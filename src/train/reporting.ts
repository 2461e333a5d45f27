import { messageOf } from '../errors.js';
import { notify, type Observed } from '../events.js';

/** The results are saved already, so a report that fails is worth a notice and no more. */
export async function tryReport(write: () => Promise<string>, { onEvent }: Observed): Promise<string | null> {
  try {
    return await write();
  } catch (error) {
    notify(onEvent, `The report could not be written: ${messageOf(error)}`);
    return null;
  }
}
