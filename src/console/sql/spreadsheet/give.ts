/** Takes the same content by media type. `navigator.clipboard` is only for pages that came by HTTPS. */
export function copy(forms: Record<string, string>): boolean {
  const fill = (event: ClipboardEvent): void => {
    event.preventDefault();
    for (const [type, content] of Object.entries(forms)) event.clipboardData?.setData(type, content);
  };
  document.addEventListener('copy', fill);
  const isCopied = document.execCommand('copy');
  document.removeEventListener('copy', fill);
  return isCopied;
}

/** Long enough for the browser to have read it. */
const URL_LIFE_MS = 60_000;

export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MS);
}
