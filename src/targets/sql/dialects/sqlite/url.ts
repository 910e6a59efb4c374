/** The file that a URL names, as it is written. */
export const pathOf = (url: string) => url.replace(/^sqlite:(?:\/\/)?/i, '');
