import { Button, Card, Center, Code, Group, PasswordInput, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { type SubmitEvent, useState } from 'react';
import { queries } from '../api/queries.js';
import { setToken } from '../api/token.js';
import logo from './logo.svg';

const REFUSED = 'The token is unknown, revoked or expired. A server makes a new link each time it starts.';

export function SignIn({ isRefused = false }) {
  const [typed, setTyped] = useState('');
  const [problem, setProblem] = useState(isRefused ? REFUSED : undefined);
  useDocumentTitle('Sign in · Lading');
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const token = typed.trim().replace(/^https?:.*[?&]token=/, '');
    if (!/^[!-~]+$/.test(token)) return setProblem('A token has no spaces or accents. Copy it again.');
    setToken(token);
    void queries.resetQueries();
  }
  return (
    <Center component="main" mih="100vh" p="md">
      <Card w={420} padding="xl">
        <form onSubmit={submit}>
          <Stack>
            <Group gap="sm">
              <img src={logo} alt="" width={32} height={32} />
              <Title>Sign in to Lading</Title>
            </Group>
            <PasswordInput
              label="Token"
              value={typed}
              onChange={(event) => setTyped(event.target.value)}
              error={problem}
              autoComplete="current-password"
              required
              withAsterisk={false}
              autoFocus
            />
            <Button type="submit">Sign in</Button>
            <Text size="sm" c="dimmed">
              Open the link that <Code>lading serve</Code> printed, or ask an administrator for a token from{' '}
              <Code style={{ whiteSpace: 'nowrap' }}>lading token create</Code>.
            </Text>
          </Stack>
        </form>
      </Card>
    </Center>
  );
}
