import { execFileSync } from 'node:child_process';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { ROOT_PASSWORD } from './cluster.ts';

/** The system's Chromium, headless. Playwright turns its background networking off. */
function systemChromium() {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return { executablePath, args: ['--disable-gpu', '--disable-quic'] };
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch(systemChromium());
}

/** With a profile, since a private window sends no tickets. `env` says where they are. It takes any certificate. */
export function launchBrowserWithTickets(profile: string, env: Record<string, string>) {
  const { executablePath, args } = systemChromium();
  return chromium.launchPersistentContext(profile, {
    executablePath,
    args: [...args, '--auth-server-allowlist=localhost', '--disable-auth-negotiate-cname-lookup'],
    env: { ...process.env, ...env },
    ignoreHTTPSErrors: true,
  });
}

/** By keyboard, from where the form puts the focus. */
export async function logIn(page: Page, user: string, password: string): Promise<void> {
  await page.locator('input:focus').waitFor();
  await page.keyboard.type(user);
  await page.keyboard.press('Tab');
  await page.keyboard.type(password);
  await page.keyboard.press('Enter');
}

/** Logs in at `url`. Fails its test on a script error, a breach of the page's policy, an alert or a request to anywhere else. */
export async function visitConsole(
  browser: Browser,
  url: string,
  {
    user = 'root',
    password = ROOT_PASSWORD,
    ...options
  }: BrowserContextOptions & { user?: string; password?: string } = {},
): Promise<Page> {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  const { origin } = new URL(url);
  const faults: string[] = [];
  context.on('weberror', (error) => faults.push(error.error().message));
  context.on('dialog', (dialog) => faults.push(dialog.message()));
  context.on('console', (line) => line.text().startsWith('Failed to load resource') || faults.push(line.text()));
  context.on('request', (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  await logIn(page, user, password);
  return page;
}

export const sees = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();

export const press = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true }).press('Enter');

export const follow = (page: Page, name: string) => page.getByRole('link', { name }).press('Enter');

export async function submit(page: Page, verb: string): Promise<void> {
  await page.getByRole('dialog').getByRole('button', { name: verb, exact: true }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

export const editorOf = (page: Page): Locator => page.getByRole('textbox', { name: 'SQL' });

/** In place of what the editor holds, once the last run has ended. */
export async function typeSql(page: Page, sql: string): Promise<void> {
  await page.locator('button.run[aria-busy="false"]').waitFor();
  await editorOf(page).press('Control+a');
  await page.keyboard.insertText(sql);
  await editorOf(page)
    .getByText(sql.trim().split('\n').at(-1) as string)
    .first()
    .waitFor();
}

export async function runSql(page: Page, sql: string, keys = 'Control+Enter'): Promise<void> {
  await typeSql(page, sql);
  await page.keyboard.press(keys);
}

/** Waits until the statements of the latest run have these outcomes. */
export async function seesOutcomes(page: Page, outcomes: string[]): Promise<void> {
  await expect
    .poll(() => page.locator('.statements header .badge').allInnerTexts(), { timeout: 60_000 })
    .toEqual(outcomes);
}
