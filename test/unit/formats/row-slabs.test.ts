import { releaseRows } from '../../../src/formats/output/row-slabs';
import { SlabWriter } from '../../../src/formats/output/slab-writer';
import { Dice } from './random-avro';

function write(writer: SlabWriter, text: string) {
  writer.begin(text.length);
  writer.writeAscii(text);
  return { value: writer.finish(), text };
}

test('a row keeps its bytes until it is released, in whatever order others are', () => {
  const dice = new Dice('slabs');
  const writers = [new SlabWriter(), new SlabWriter()];
  const held: ReturnType<typeof write>[] = [];
  const buffers = new Set<ArrayBufferLike>();
  let changedCount = 0;
  for (let index = 0; index < 2000; index++) {
    const row = write(dice.pick(writers), `${index},`.repeat(dice.below(200) === 0 ? 70_000 : 1 + dice.below(9000)));
    buffers.add(row.value.buffer);
    held.push(row);
    if (held.length < 30) continue;
    const [done] = held.splice(dice.below(held.length), 1);
    if (done.value.toString('latin1') !== done.text) changedCount++;
    releaseRows([done]);
  }
  expect(changedCount).toBe(0);
  // Without reuse it would be over 150.
  expect(buffers.size).toBeLessThan(60);
});
