import { execFileSync } from 'node:child_process';
import { type Browser, chromium, type Page } from 'playwright-core';

/** The system's Chromium, headless. Playwright turns its background networking off. */
export function launchBrowser(): Promise<Browser> {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** By keyboard, from where the form puts the focus. */
export async function logIn(page: Page, user: string, password: string): Promise<void> {
  await page.locator('input:focus').waitFor();
  await page.keyboard.type(user);
  await page.keyboard.press('Tab');
  await page.keyboard.type(password);
  await page.keyboard.press('Enter');
}
