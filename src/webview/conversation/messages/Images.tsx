import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { IMAGE_TYPES } from '../../../extension/protocol/live.ts';
import type { Image, Message } from '../../../extension/protocol/message.ts';
import { loadWhole } from './whole.ts';

export const imageUrl = ({ mediaType, data }: Image): string | undefined =>
  data && IMAGE_TYPES.includes(mediaType) ? `data:${mediaType};base64,${data}` : undefined;

/** Thumbnails of a fixed height, so that nothing moves when their data arrives. */
export function Images({ message }: { message: Message }): JSX.Element | null {
  const [large, setLarge] = useState(false);
  const missing = message.images?.some(({ data }) => !data);
  useEffect(() => void (missing && loadWhole(message.id)), [message.id]);
  if (!message.images) return null;
  return (
    <div class={large ? 'images large' : 'images'}>
      {message.images.map((image, index) => (
        <button
          key={index}
          type="button"
          aria-label={`Image ${index + 1}`}
          aria-expanded={large}
          onClick={() => setLarge(!large)}
        >
          {imageUrl(image) && <img src={imageUrl(image)} alt="" />}
        </button>
      ))}
    </div>
  );
}
