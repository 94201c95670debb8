// A drop that reaches the page itself, as one with Shift held does.
import { addImages } from './composer/send.ts';
import { tell } from './host.ts';
import { scroller } from './transcript/navigation.ts';
import { messageIdOf } from './transcript/rows.ts';

const URI_LIST = 'application/vnd.code.uri-list';

export function acceptDrops(): void {
  const fits = ({ dataTransfer }: DragEvent): boolean =>
    !!dataTransfer?.types.some((type) => type === URI_LIST || type === 'Files');
  document.addEventListener('dragover', (event) => fits(event) && event.preventDefault());
  document.addEventListener('drop', (event) => {
    if (!event.dataTransfer || !fits(event)) return;
    event.preventDefault();
    if (event.dataTransfer.files.length) return void addImages([...event.dataTransfer.files]);
    const row = scroller.rows[Number((event.target as Element).closest<HTMLElement>('[data-index]')?.dataset.index)];
    tell('dropSessions', {
      uris: event.dataTransfer.getData(URI_LIST).split(/\r?\n/).filter(Boolean),
      afterId: row && messageIdOf(row),
    });
  });
}
