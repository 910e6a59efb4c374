import { Anchor, Card, Group, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { type ReactNode, useEffect, useId, useRef } from 'react';
import { Link } from 'wouter';

interface Props {
  title: string;
  /** Beside the title. */
  badge?: ReactNode;
  /** Under it. */
  about?: ReactNode;
  actions?: ReactNode;
  /** The list that the page belongs to. */
  back?: [label: string, href: string];
  children: ReactNode;
}

/** The last part of the path. The router's own parameters are only partly decoded. */
export const nameInPath = () => decodeURIComponent(location.pathname.split('/').at(-1) ?? '');

export function Page({ title, badge, about, actions, back, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  useDocumentTitle(`${title} · Lading`);
  useEffect(() => {
    // A screen reader learns of the new page, and the next Tab goes into it.
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  return (
    <Stack gap="lg" maw={1400} mx="auto">
      <Group justify="space-between" align="flex-end">
        <Stack gap={2} miw={0}>
          {back && (
            <Anchor component={Link} href={back[1]} size="sm" w="fit-content">
              ← {back[0]}
            </Anchor>
          )}
          <Group gap="sm">
            <Title ref={heading} tabIndex={-1} className="value">
              {title}
            </Title>
            {badge}
          </Group>
          {about && (
            <Text c="dimmed" size="sm" component="div">
              {about}
            </Text>
          )}
        </Stack>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}

export function Section({ title, about, actions, children }: Omit<Props, 'back' | 'badge'>) {
  const id = useId();
  return (
    <Card component="section" aria-labelledby={id} style={{ overflow: 'visible' }} miw={0}>
      <Group justify="space-between" mb="sm">
        <div>
          <Title order={2} id={id} className="value">
            {title}
          </Title>
          {about && (
            <Text c="dimmed" size="sm" component="div">
              {about}
            </Text>
          )}
        </div>
        <Group gap="xs">{actions}</Group>
      </Group>
      <Stack gap="sm">{children}</Stack>
    </Card>
  );
}
