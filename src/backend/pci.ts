import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const NVIDIA = '0x10de';
const DISPLAY_CONTROLLER = '0x03';

/** Whether Linux lists an NVIDIA GPU, which it does with no driver for it, and in a container too. */
export function hasNvidiaCard(devices = '/sys/bus/pci/devices'): boolean {
  const fact = (device: string, name: string): string => readFileSync(join(devices, device, name), 'utf8');
  return (existsSync(devices) ? readdirSync(devices) : []).some(
    (device) =>
      fact(device, 'vendor').startsWith(NVIDIA) && fact(device, 'class').startsWith(DISPLAY_CONTROLLER),
  );
}
