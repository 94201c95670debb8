// The editor's API, imported once. Each file that imported it whole would copy all of it as the extension activates.
export * from 'vscode';
