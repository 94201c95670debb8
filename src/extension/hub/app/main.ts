// Entry point of the hub: one background process for each storage folder, shared by all windows.
import path from 'node:path';
import { HUB_EXIT } from '../../protocol/hub.ts';
import { messageOf } from '../../protocol/text.ts';
import { logError } from '../base/log.ts';
import { ReaderThread } from '../sessions/readerThread.ts';

const folder = process.argv[2] ?? '';
// The thread starts up while this one loads the rest of the hub.
const reader = new ReaderThread(path.join(__dirname, 'reader.cjs'), path.join(folder, 'index'));
import('./serve.ts')
  .then(({ serveWindows }) => serveWindows(folder, reader))
  .catch((error: unknown) => {
    logError(error);
    // The window that started the hub reads this, and shows it.
    process.stdout.write(messageOf(error), () => process.exit(HUB_EXIT.failed));
  });
