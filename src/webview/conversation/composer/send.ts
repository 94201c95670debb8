import { terminalOnly } from '../../../extension/protocol/commands.ts';
import { LIMITS } from '../../../extension/protocol/limits.ts';
import { imageRefusal, promptRefusal } from '../../../extension/protocol/live.ts';
import { ask, notice, showError, tell } from '../host.ts';
import { agent, view } from '../state.ts';
import { jumpToLatest } from '../transcript/navigation.ts';
import { clearDraft, confirmed, images, setImages, setText, text } from './draft.ts';
import { whileSending } from './pendingSends.ts';

export async function addImages(files: File[]): Promise<void> {
  for (const file of files) {
    const full =
      images.peek().length >= LIMITS.imagesPerPrompt && `A prompt takes ${LIMITS.imagesPerPrompt} images at most.`;
    const refusal = agent.peek().lacks.images ?? (full || imageRefusal(file.type, file.size));
    if (refusal) return showError(refusal);
    const reader = new FileReader();
    reader.readAsDataURL(file);
    await new Promise((resolve) => reader.addEventListener('loadend', resolve));
    if (reader.error) return showError(`${file.name} could not be read. ${reader.error.message}`);
    setImages([...images.peek(), { mediaType: file.type, data: String(reader.result).replace(/^.*?,/, '') }]);
  }
}

/** Empties the composer at once, and puts everything back if the hub refuses. */
export async function send(now = false): Promise<void> {
  const prompt = { text: text.peek(), images: images.peek() };
  const refusal = promptRefusal(prompt);
  if (refusal) return showError(refusal);
  const elsewhere = terminalOnly(prompt.text, agent.peek(), view.commands.peek());
  if (elsewhere)
    return void (notice.value = {
      text: elsewhere,
      action: { label: 'Continue in Terminal', run: () => tell('run', { action: 'continueInTerminal' }) },
    });
  clearDraft();
  notice.value = null;
  jumpToLatest();
  const restore = (): void => {
    setText([prompt.text, text.peek()].filter(Boolean).join('\n'));
    setImages([...prompt.images, ...images.peek()]);
  };
  try {
    const remark = await whileSending(
      prompt.text,
      (sendId) => confirmed(ask('send', { ...prompt, now, sendId })),
      restore,
    );
    if (remark) notice.value = { text: remark };
  } catch (error) {
    showError(error);
  }
}
